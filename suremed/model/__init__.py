"""Encoder, resampler, decoder and the bundle that stores them."""
