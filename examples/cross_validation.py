"""Chooses a map for scikit-learn's wines by cross-validation, and tests it on other rows."""

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, train_test_split

from cpn.sklearn import CPNClassifier

x, test_x, y, test_y = train_test_split(*load_wine(return_X_y=True), random_state=0)

# Each fold fits its own scaling, k and domain, so none of them sees the rows that it is scored on.
choices = {"map": ["4x4", "8x8"], "scaling": ["standard", "none"], "winners_on": ["x", "xy"]}
search = GridSearchCV(CPNClassifier(), choices, cv=5).fit(x, y)
results = search.cv_results_
for options, score in zip(results["params"], results["mean_test_score"], strict=True):
    print(f"{score:6.1%}  {options}")

accuracy = search.score(test_x, test_y)
in_domain = search.best_estimator_.in_domain(test_x).mean()
print(f"On the test rows, {search.best_params_}: {accuracy:.1%} right, {in_domain:.1%} in domain")
