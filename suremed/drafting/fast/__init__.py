"""The tuned decoder. It computes what the reference path does, sooner: see docs/speed.md."""
