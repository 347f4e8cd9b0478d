"""The `auto` learner: one small tree with sound probabilities, sized and scored by cross-validation."""
