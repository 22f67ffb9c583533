"""A Keras network as scores and gradients. It knows nothing of engines."""
