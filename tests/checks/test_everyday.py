"""Small notebooks and sessions as people write them, each judged by all the checks at once."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support.checks import Session, found

LOAD = """import os, re, time, numpy as np, pandas as pd
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
df = pd.read_csv('homes.csv')
X, y = df.drop(columns='price'), df['price']
"""
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)"
AGAIN = "X_fit, X_val, y_fit, y_val = train_test_split(X_train, y_train, random_state=0)"
BY_DATE = "train, test = df[df.year < 2020], df[df.year >= 2020]"

# Cells are separated by " | ".
SAVED = [
    ("leakage", "cols = X.select_dtypes('number').columns\n"
        f"X[cols] = StandardScaler().fit_transform(X[cols]) | {SPLIT}"),
    ("leakage", f"for c in ['a']:\n    df[c] = (df[c] - df[c].mean()) / df[c].std() | {BY_DATE}"),
    ("leakage", "s = MinMaxScaler()\nv = s.fit_transform(df[['price']].values)"
        " | n = int(len(v) * .8)\ntrain, test = v[0:n, :], v[n:len(v), :]"),
    ("leakage", "X = StandardScaler().fit_transform(X) | train = X[:80]\nvalid = X[80:]"),
    ("leakage", "df = df.fillna(df.median())"
        " | train = df.sample(frac=.8)\ntest = df.drop(train.index)"),
    ("leakage", f"{SPLIT} | v = TfidfVectorizer()\na = v.fit_transform(X_train.text)\n"
        "b = v.fit_transform(X_test.text)"),
    ("leakage", f"{SPLIT} | {AGAIN} | s = StandardScaler()\na = s.fit_transform(X_fit)\n"
        "b = s.fit_transform(X_val)"),
    ("leakage", f"{SPLIT} | {AGAIN} | m = Ridge().fit(X_train, y_train) | m.score(X_val, y_val)"),
    ("leakage", f"X = SimpleImputer().fit_transform(X=X) | {SPLIT}"),
    ("leakage", "Z = PCA(5).fit_transform(X) | cross_val_score(estimator=Ridge(), X=Z, y=y)"),
    ("leakage", "top = df.corr()['price'].abs().sort_values().tail(5).index.tolist()"
        f" | X = df[top] | {SPLIT}"),
    ("leakage", "mi = pd.Series(mutual_info_classif(X, y), index=X.columns)"
        f" | X = X[mi.nlargest(9).index] | {SPLIT}"),
    ("leakage", "train, test = df[:80], df[80:] | Z = PCA().fit_transform(train)"
        " | a, b, c, d = train_test_split(Z, train.price)"),
    ("leakage", f"{SPLIT} | Z = PCA().fit_transform(X_train) | Z_tr, Z_test = train_test_split(Z)"),
    ("leakage", "texts = []\nfor text in df.text:\n    texts.append(text.lower())"
        f" | X = TfidfVectorizer().fit_transform(texts) | {SPLIT}"),
    ("leakage", "v = MinMaxScaler().fit_transform(X) | X = []\nfor i in range(9, len(v)):\n"
        f"    X.append(v[i - 9:i]) | {SPLIT}"),
    ("leakage", f"{SPLIT} | a, b_test, c, d = train_test_split(X_train, y_train)"
        " | Ridge().fit(X_train, y_train).score(b_test, d)"),
    ("", f"{SPLIT} | X_train = StandardScaler().fit_transform(X_train) | {AGAIN}"),
    ("", f"{SPLIT} | {AGAIN} | m = Ridge().fit(X_fit, y_fit)\nm.score(X_val, y_val)"
        " | m.fit(X_train, y_train)\nm.score(X_test, y_test)"),
    ("", f"{SPLIT} | {AGAIN} | s = StandardScaler()\na = s.fit_transform(X_fit)\n"
        "b = s.transform(X_val) | c = s.fit_transform(X_train)"),
    ("", f"{SPLIT} | p = Ridge().fit(X_train, y_train).predict(X_test)"
        " | blend = MinMaxScaler().fit_transform(np.stack([p, p]).T).mean(axis=1)"),
    ("", "Z = StandardScaler().fit_transform(X) | few, _, labels, _ = train_test_split(Z, y)"),
    ("", "Z = StandardScaler().fit_transform(X) | _, few = train_test_split(Z, test_size=99)"),
    ("", f"{BY_DATE} | m = train.groupby('zip').price.mean()\n"
        "a, b = train.zip.map(m), test.zip.map(m)"),
    ("", f"X['zip_area'] = X.groupby('zip')['area'].transform('mean') | {SPLIT}"),
    ("", f"{SPLIT} | p = Ridge().fit(X_train, y_train).predict(X_test)"
        " | 1 - ((y_test - p) ** 2).sum() / ((y_test - y_test.mean()) ** 2).sum()"),
    ("", f"{SPLIT} | drift = (X_test.mean() - X_train.mean()) / X_train.std()"),
    ("", f"{SPLIT} | mu, sd = X_train.mean(), X_train.std()\nX_test = (X_test - mu) / sd"),
    ("", f"X['a'] = np.log1p(X['a']).clip(0, 9)\nX = pd.get_dummies(X).ffill() | {SPLIT}"),
    ("", "for a, b in KFold().split(X):\n    X_tr, X_val = X.iloc[a], X.iloc[b]\n"
        "    s = StandardScaler().fit(X_tr)\n    m = Ridge().fit(s.transform(X_tr), y[a])\n"
        "    print(m.score(s.transform(X_val), y[b]))"),
    ("", f"{SPLIT} | p = make_pipeline(SimpleImputer(), Ridge()).fit(X_train, y_train)\n"
        "p.score(X_test, y_test) | p.fit(X, y)"),
    ("no-effect", "df.columns.str.lower()\ndf.head()"),
    ("no-effect", "df['zip'].str.zfill(5)\ndf.head()"),
    ("no-effect", "df.columns.droplevel(0)\ndf.head()"),
    ("no-effect", "pd.get_dummies(df.zip).add_prefix('zip_')\ndf.head()"),
    ("no-effect", "df['kind'].cat.add_categories('other')\ndf.head()"),
    ("no-effect", "df['day'].dt.tz_localize(None)\ndf.head()"),
    ("no-effect", "df.price.div(1000)\ndf.head()"),
    ("no-effect", "df.eval('rate = price / area')\ndf.head()"),
    ("no-effect", "df.append({'a': 1}, ignore_index=True)\ndf.tail()"),
    ("no-effect", "y.map({'yes': 1, 'no': 0})\ny.head()"),
    ("no-effect", "df[['a', 'b']].applymap(np.sqrt)\ndf.head()"),
    ("no-effect", "df.loc[:, 'a':'c'].apply(np.ceil)\ndf.head()"),
    ("no-effect", "df.day.apply(lambda day: pd.Timestamp(day))\ndf.head()"),
    ("no-effect", "def clean(text):\n    words = []\n    for word in re.split(' ', text):\n"
        "        words.append(word.lower())\n    return ' '.join(words)"
        " | df.text.apply(clean)\ndf"),
    ("no-effect", "X.dropna()\nX = X[['a']]\nX = X.dropna()"),
    ("no-effect", "df[df.area > 99].price = 0"),
    ("", "seen = []\ndef note(a):\n    seen.append(a)\n    return a | df.a.apply(note)\nseen"),
    ("", "def grow(a):\n    b = a\n    b.append(1)\n    return b | df.a.apply(grow)\ndf"),
    ("", "df.apply(lambda row: np.save(row.path, row.a), axis=1)\nprint('done')"),
    ("", "start = time.time()\ndf.sort_values('a')\nprint(time.time() - start)"),
    ("", "df[['a', 'b']].dropna()\n# now their means\nmeans = df[['a', 'b']].dropna().mean()"),
    ("", "df.insert(0, 'one', 1)\ndf.pop('a')\ndf.update(X)\ndf.columns.name = None\ndf"),
    ("", "df.price.plot()\ndf.groupby('zip').price.mean().plot.bar()\nprint('done')"),
    ("", "part = df[df.a > 0].copy()\npart['b'] = 1\npart.loc[part.a > 1, 'b'] = 2"),
    ("order", "print(rate) | rate = 0.2"),
    ("order", "def area(r):\n    return PI * r * r | area(2) | PI = 3.14"),
    ("order", "del X | X.shape"),
    ("hidden-state", "df_clean.describe()"),
    ("hidden-state", "plt.hist(df.price)"),
    ("", "def report():\n    return best | best = 1 | report()"),
    ("", "try:\n    cache\nexcept NameError:\n    cache = {} | cache"),
    ("", "files = !ls | %time n = len(files) | %%capture log\nprint(n) | log.stdout"),
    ("secret", "os.environ['WANDB_API_KEY'] = '" + "3f9a6be0c7" * 4 + "'"),
    ("secret", "url = 'mysql://report:" + "Zk4vQ9" * 2 + "@db.corp/sales'"),
    ("", "sql = \"CREATE USER reader WITH PASSWORD 'secret1'\""),
    ("", "token = os.getenv('HF_TOKEN')\npad_token = '<pad>'\nsort_key = 'created_at'"),
]  # fmt: skip


@pytest.mark.parametrize(("expected", "cells"), SAVED)
def test_saved(expected, cells):
    findings = found(None, LOAD, *cells.split(" | "))
    assert [finding.source for finding in findings] == expected.split()


TABLES = """t: sales = pd.DataFrame({'shop': [1, 1, 2], 'day': [1, 2, 1], 'sum': [5., 7., None]})
shops = pd.DataFrame({'shop': [1, 2], 'city': ['Oslo', 'Rome']})
staff = pd.DataFrame({'shop': [1, 1, 2], 'day': [1, 2, 1], 'who': list('abc')})"""
FILTER = "a: least = 5 | b: big = sales[sales['sum'] > least]"
DOUBLE = "a: sales['x'] = sales['sum'] * 2 | b: total = sales['x'].sum()"

LIVE = [
    ("join", "a: both = sales.merge(staff, on='shop')"),
    ("join", "a: both = pd.merge(left=sales, right=staff, how='left', on=['shop'])"),
    ("join", "a: both = sales.merge(shops, on='shop').merge(staff, on='shop')"),
    ("join", "a: shops['shop'] += 100 | b: both = sales.merge(shops, on='shop', how='left')"),
    ("join", "a: both = sales.merge(staff.rename(columns={'who': 'name'}), on='shop')"),
    ("join", "a: both = sales.merge(staff.drop(columns='day'), on='shop')"),
    ("join", "a: both = sales.copy().merge(staff.reset_index(drop=True), on='shop')"),
    ("join", "a: p, q = pl.DataFrame({'k': [1, 1]}), pl.DataFrame({'k': [1, 1]})"
        " | b: p.join(q, on='k')"),
    ("", "a: both = sales.merge(staff, on=['shop', 'day'])"),
    ("", "a: both = sales.merge(staff.drop_duplicates('shop'), on='shop')"),
    ("", "a: both = sales.merge(staff.groupby('shop').size().reset_index(), on='shop')"),
    ("", "a: both = shops.merge(sales, on='shop', how='left')"),
    ("", "a: pairs = staff.copy().merge(staff, on='shop')"),
    ("", "a: grid = sales.merge(staff, how='cross')"),
    ("", "a: ids = staff.assign(n=[7, 8, 9]) | b: both = sales.assign(shop=[7, 8, 9]).merge("
        "ids.drop(columns='shop').rename(columns={'n': 'shop'}), on='shop')"),
    ("", "a: sales = sales.merge(shops, on='shop') | a: sales = sales.merge(shops, on='shop')"),
    ("stale", f"{FILTER} | a: least = 6 | c: print(len(big))"),
    ("stale", f"{DOUBLE} | a: sales['x'] = sales['sum'] * 3 | c: print(total)"),
    ("stale", "a: sales.fillna(0, inplace=True) | b: m = sales['sum'].mean()"
        " | a: sales.dropna(inplace=True) | c: print(m)"),
    ("stale", "a: opts = {'n': 1} | b: top = sales.head(**opts) | a: opts = {'n': 2} | c: top"),
    ("stale", "a: v = np.random.normal(size=9) | b: m = v.mean()"
        " | a: v = np.random.normal(size=9) | c: print(m)"),
    ("", "a: rng = np.random.default_rng(0)\nv = rng.random(9) | b: m = v.mean()"
        " | a: rng = np.random.default_rng(0)\nv = rng.random(9) | c: print(m)"),
    ("", "a: v = np.random.RandomState(0).randn(9) | b: m = v.mean()"
        " | a: v = np.random.RandomState(0).randn(9) | c: print(m)"),
    ("", f"{FILTER} | a: least = 6 | b: big = sales[sales['sum'] > least] | c: print(len(big))"),
    ("", f"{DOUBLE} | c: sales['y'] = 1 | c: sales['y'] = 2 | d: print(total)"),
    ("", f"{FILTER} | {TABLES} | c: print(len(big))"),
    ("", "a: n = len(sales) | b: sales = sales.dropna() | c: print(n - len(sales))"),
    ("hidden-state", "a: rate = 2 | a: share = 2 | b: print(rate)"),
    ("no-effect", "a: sales.dropna()\nprint(len(sales))"),
]  # fmt: skip


@pytest.mark.parametrize(("expected", "runs"), LIVE)
def test_live(expected, runs):
    findings = Session(np=np, pd=pd, pl=pl).play(TABLES, *runs.split(" | "))
    assert [finding.source for finding in findings] == expected.split()
