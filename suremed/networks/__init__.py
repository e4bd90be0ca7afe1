"""What the image and text models share: base models, devices, LoRA and settings."""
