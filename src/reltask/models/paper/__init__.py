"""The two-class models of Kaski and Peltonen (2007): mixtures of logistic regressions."""
