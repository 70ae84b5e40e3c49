import pytest

from tests.support.checks import found

LOAD = """import pandas as pd, numpy as np
df = pd.read_csv('a.csv')
X, y = df.drop(columns='y'), df['y']"""
FIT_ONCE = """def fitted(data, scaler=None):
    if scaler is None:
        scaler = StandardScaler().fit(data)
    return scaler"""
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y)"
PREPARE = """def prepare(data, fit=False):
    if fit:
        return scaler.fit_transform(data)
    return scaler.transform(data)
scaler = StandardScaler()"""


@pytest.mark.parametrize(
    "cells",
    [
        ("X = StandardScaler().fit_transform(X)", SPLIT),
        ("s = MinMaxScaler()\ns.fit(X)", "X = pd.DataFrame(s.transform(X))", SPLIT),
        ("s = RobustScaler().fit(X)", SPLIT, "a = s.transform(X_train)\nb = s.transform(X_test)"),
        (SPLIT, "s = StandardScaler().fit(pd.concat([X_train, X_test]))", "s.transform(X_test)"),
        ("X[['a', 'b']] = SimpleImputer().fit_transform(X[['a', 'b']])", SPLIT),
        ("X = X.fillna(X.mean())", SPLIT),
        ("X = X.fillna({'a': X.a.mean()})", SPLIT),
        ("m = df['a'].median()\ndf['a'] = df['a'].fillna(m)", "X = df[['a', 'b']]", SPLIT),
        ("for c in X.columns:\n    X[c].fillna(X[c].mode()[0], inplace=True)", SPLIT),
        ("X['a'] = X['a'].fillna(X.groupby('g')['a'].transform('mean'))", SPLIT),
        (SPLIT, "X_train = X_train.fillna(X.mean())"),
        ("X = (X - X.mean()) / X.std()", SPLIT),
        ("X = (X - X.min()) / (X.max() - X.min())", SPLIT),
        ("X = X.apply(lambda c: (c - c.mean()) / c.std())", SPLIT),
        ("X['a'] = X.groupby('g')['a'].transform(lambda a: a.fillna(a.mean()))", SPLIT),
        ("X = StandardScaler().set_output(transform='pandas').fit_transform(X)", SPLIT),
        ("X = VarianceThreshold().fit_transform(X)", SPLIT),
        ("X = [[1, 2], [3, 4]]", "X = StandardScaler().fit_transform(X)", SPLIT),
        ("texts = ['a b', 'c d']", "X = CountVectorizer().fit_transform(texts)", SPLIT),
        ("X -= np.mean(X, axis=0)", SPLIT),
        ("X = preprocessing.scale(X)", SPLIT),
        ("X = TfidfVectorizer().fit_transform(df.text).toarray()", SPLIT),
        ("a, b, c, d = train_test_split(PCA(2).fit_transform(X), y)",),
        ("X = SelectKBest(k=5).fit_transform(X, y)", "cross_val_score(model, X, y)"),
        ("s = RFE(model).fit(X, y)", "X = X[X.columns[s.get_support()]]", SPLIT),
        ("s = RFE(model).fit(X, y)", "X = X.loc[:, s.support_]", SPLIT),
        ("X = X[X.corrwith(y).abs().nlargest(5).index]", SPLIT),
        ("X, y = SMOTE().fit_resample(X, y)", SPLIT),
        (SPLIT, "a, b = SMOTE().fit_resample(X_train, y_train)", "GridSearchCV(m, g).fit(a, b)"),
        ("up = resample(df[df.y == 1], n_samples=99)", "X = pd.concat([df[df.y == 0], up])", SPLIT),
        ("p = Pipeline([('s', StandardScaler())])", "X = p.fit_transform(X)", SPLIT),
        ("X = ColumnTransformer([('n', make_pipeline(KNNImputer()), c)]).fit_transform(X)", SPLIT),
        ("def f(d):\n    return StandardScaler().fit_transform(d)", "X = f(X)", SPLIT),
        ("def f(d):\n    d['a'] = d['a'].fillna(d['a'].mean())", "f(X)", SPLIT),
        ("def f(d):\n    return d.fillna(d.mean())", "X = X.pipe(f)", SPLIT),
        ("def f(X, y):\n    X = PCA().fit_transform(X)\n    return train_test_split(X, y)",),
        (PREPARE, "X = prepare(X, fit=True)", SPLIT),
        ("X = StandardScaler().fit_transform(X)", "train, test = X[:80], X[80:]"),
        ("X = PCA().fit_transform(X)", "for tr, te in KFold().split(X):\n    m.fit(X[tr], y[tr])"),
        ("X = PCA().fit_transform(X)", "for a, b in KFold().split(X):\n    m.fit(X[a], y[a])"),
        (SPLIT, "s = StandardScaler()\na = s.fit_transform(X_train)\nb = s.fit_transform(X_test)"),
        (SPLIT, "m = Ridge()\nm.fit(X_test, y_test)"),
        (SPLIT, "m = build()\nm.fit(X, y)", "m.score(X_test, y_test)"),
        (SPLIT, "m = Ridge().fit(X, y)", "p = m.predict(X_test)", "r2_score(y_test, p.round())"),
        (SPLIT, "m = SVC().fit(X, y)", "(m.predict(X_test) == y_test).mean()"),
        ("train = df", "X_train, X_test = train_test_split(train)", "RobustScaler().fit(X_test)"),
        ("train, test = train_test_split(df)", "Ridge().fit(test[['a']], test['y'])"),
        ("from m import StandardScaler as S", "X = S().fit_transform(X)", SPLIT),
        ("from m import train_test_split as cut", "a, b = cut(PCA().fit_transform(X))"),
        ("X = PCA().fit_transform(X)", "[cross_val_score(Ridge(a), X, y) for a in (1, 2)]"),
        ("X = PCA().fit_transform(X)", "{k: cross_val_score(m, X, y) for k, m in models.items()}"),
        ("X = PCA().fit_transform(X)", "print(f'{cross_val_score(m, X, y).mean():.2f}')"),
        ("X = X.assign(a=lambda d: d.a.fillna(d.a.median()))", SPLIT),
        ("X.loc[X.a.isna(), 'a'] = X.a.mean()", SPLIT),
        ("X['a'] = np.where(X.a.isna(), X.a.mean(), X.a)", SPLIT),
        ("X['a'] = X.a.fillna(int(X.a.median()))", SPLIT),
        ("X['a'] = X.a.fillna(X.a.value_counts().idxmax())", SPLIT),
        ("X = X.sub(X.mean()).div(X.std())", SPLIT),
        ("X = X.apply(stats.zscore)", SPLIT),
        ("unit = lambda d: d / d.std()", "X = unit(X)", SPLIT),
        ("def unit(c):\n    return c / c.std()", "X = X.apply(unit)", SPLIT),
        ("X = np.c_[df.b, PCA().fit_transform(X)]", SPLIT),
        ("X = X[SelectKBest().fit(X, y).get_feature_names_out()]", SPLIT),
    ],
)  # fmt: skip
def test_leaks(cells):
    assert len(found("leakage", LOAD, *cells)) == 1


@pytest.mark.parametrize(
    "cells",
    [
        (SPLIT, "s = StandardScaler()\na = s.fit_transform(X_train)\nb = s.transform(X_test)"),
        (SPLIT, "a = StandardScaler().fit_transform(X_train)", "cross_val_score(m, a, y_train)"),
        (SPLIT, "m = X_train.mean()\nX_train = X_train.fillna(m)\nX_test = X_test.fillna(m)"),
        (SPLIT, "m = Ridge().fit(X_train, y_train)\nm.score(X_test, y_test)", "m.fit(X, y)"),
        (SPLIT, "a, b = SMOTE().fit_resample(X_train, y_train)", "m.fit(a, b).predict(X_test)"),
        (SPLIT, "plot(PCA(2).fit_transform(X_test))"),
        (SPLIT, "m = Ridge().fit(X, y)", "np.round(m.predict(X_test))"),
        (SPLIT, "p = Ridge().fit(X_train, y_train).predict(X_test)",
         "Ridge().fit(X, y).predict(X_test)", "r2_score(y_test, p)"),
        (SPLIT, "test_inputs = X_train[:5]", "Ridge().fit(test_inputs, y_train[:5])"),
        (SPLIT, "m = Net()\nm.fit(X_train, y_train, validation_data=(X_test, y_test))"),
        (SPLIT, "CalibratedClassifierCV(m).fit(X_test, y_test)"),
        (PREPARE, SPLIT, "a = prepare(X_train, True)\nb = prepare(X_test)"),
        (FIT_ONCE, SPLIT, "fitted(X_test, fitted(X_train))"),
        ("cross_val_score(make_pipeline(StandardScaler(), SVC()), X, y)",),
        ("plot(PCA(2).fit_transform(StandardScaler().fit_transform(X)))", SPLIT),
        ("y = LabelEncoder().fit_transform(y)\nX = OneHotEncoder().fit_transform(X)", SPLIT),
        ("X = PolynomialFeatures().fit_transform(X.fillna(0) / 255)", SPLIT),
        (SPLIT, "Tree().fit(X_test, m.predict(X_test))"),
        (SPLIT, "cost = X.a.mean() / X.b.mean()", "X_test.gain - cost"),
        (SPLIT, "spread = 0.01\ncost = spread / X.a.mean()", "X_test.gain - cost"),
        (SPLIT, "p = m.predict(X_test)", "GridSearchCV(b, g).fit(p.reshape(-1, 1), y_test - p)"),
        ("GridSearchCV(KernelDensity(), g).fit(StandardScaler().fit_transform(X))",),
        ("X = SimpleImputer(strategy='constant').fit_transform(X)", SPLIT),
        ("X = CountVectorizer(vocabulary=words).fit_transform(df.text)", SPLIT),
        ("from m import OneHotEncoder as Encoder", "X = Encoder().fit_transform(X)", SPLIT),
        ("from m import PCA as P", "from n import P", "X = P().fit_transform(X)", SPLIT),
        ("[X for X in [PCA().fit_transform(X)]]", SPLIT),
        ("X.loc[X.a.isna(), 'a'] = 0", SPLIT),
        ("X = X - X.mean(axis=1)", SPLIT),
        ("X = X - X.rolling(5).mean()", SPLIT),
        (SPLIT, "line = LinearRegression().fit(y_test.values, m.predict(X_test))"),
        ("X = (X - X.min()) / X.max()", SPLIT),
        (SPLIT, "m.score(X_test, y_test)", "m.partial_fit(X_test, y_test)"),
        ("df['z'] = StandardScaler().fit_transform(df[['a']])", "X = df[['a', 'b']]", SPLIT),
        ("df['z'] = df.a - df.a.mean()", "X = df.drop(columns=['z'])", SPLIT),
        ("X = StandardScaler().fit_transform(X)", "X = pd.read_csv('b.csv')", SPLIT),
        ("s = StandardScaler().fit(X[:80])\nX = s.transform(X)", "train, test = X[:80], X[80:]"),
        ("for tr, te in KFold().split(X):\n    s = PCA().fit(X[tr])\n    s.transform(X[te])",),
        ("a, b, c, d = train_test_split(X, y)", "m.fit(a, c).score(b, d), m.fit(b, d).score(a, c)"),
        ("m = Ridge().fit(X, y)", "X_test = np.linspace(0, 1)\nm.predict(X_test)"),
        ("X = StandardScaler().fit_transform(X)  # opair: ignore[leakage]", SPLIT),
    ],
)  # fmt: skip
def test_sound_uses(cells):
    assert found("leakage", LOAD, *cells) == []


def test_the_finding_is_at_the_fit_and_names_the_split():
    [finding] = found("leakage", LOAD, "s = StandardScaler()\nX = s.fit_transform(X)", SPLIT)
    assert (finding.cell, finding.line) == (2, 2)
    assert "StandardScaler" in finding.message
    assert "cell 3, line 1" in finding.message


def test_functions_that_call_each_other_without_end():
    cells = ["def f(x):\n    return f(x) + f(x) + g(x)\ndef g(x):\n    return f(g(x))", "f(X)"]
    assert found("leakage", LOAD, *cells) == []
