"""What the image and text models share: base models, LoRA, settings and ONNX graphs."""
