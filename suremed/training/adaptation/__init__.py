"""Adapting the encoder to radiographs, from labels, boxes and masks."""
