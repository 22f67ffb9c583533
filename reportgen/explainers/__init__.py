"""SHAP, LIME and Integrated Gradients, and the checks on them."""
