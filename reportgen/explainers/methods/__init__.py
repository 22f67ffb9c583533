"""The ways of explaining a score. Everything that shows or stores explanations loops over this list."""

from reportgen.explainers.contract import Explainer
from reportgen.explainers.methods.integrated_gradients import IntegratedGradients
from reportgen.explainers.methods.lime import Lime
from reportgen.explainers.methods.shap import Shap

EXPLAINERS: tuple[Explainer, ...] = (Shap(), Lime(), IntegratedGradients())
