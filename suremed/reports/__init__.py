"""Report text: sections, sentences, labels, edits and checks."""
