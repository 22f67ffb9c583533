"""Opening saved Keras models without running anything from them."""
