"""A folder of images by person and modality."""
