"""Readers for collections of labelled studies."""
