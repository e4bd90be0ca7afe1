"""Files to radiographs, grouped into patients and studies."""
