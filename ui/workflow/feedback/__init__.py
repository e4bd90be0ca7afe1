"""What signed reports say about the model: numbers, figures and exports."""
