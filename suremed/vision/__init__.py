"""From radiographs to views, observations and outlines."""
