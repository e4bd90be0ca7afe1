"""Several readers report the same studies, with and without drafts, to measure what the drafts do."""
