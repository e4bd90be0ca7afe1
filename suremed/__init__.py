"""SURE-Med: chest X-ray report drafting. Research software, not a medical device."""
