import pandas as pd
import pytest

from ipyopair.core.cells import Cell
from tests.support.checks import Session, found

LOAD = "import pandas as pd\nsales = pd.read_csv('a.csv')"


@pytest.mark.parametrize(
    "source",
    [
        "sales.dropna()\nsales.head()",
        "other.drop(columns=['a'])\nprint(other.shape)",
        "sales.drop('a', axis=1)\nsales",
        "sales.rename({'a': 'b'})\nx = 1",
        "sales['a'].astype(int)\nx = 1",
        "sales.a.apply(lambda a: a * 2)\nx = 1",
        "sales.a.map({1: 'one'})\nx = 1",
        "sales.a.str.strip()\nx = 1",
        "sales.dropna(inplace=False)\nx = 1",
        "sales.shape\nsales.dropna()\nsales.shape",
        "pd.to_datetime(sales['day'])\nsales.dtypes",
        "for c in sales:\n    sales[c].fillna(0)",
        "def clean(frame):\n    frame.drop_duplicates()\n    return frame",
        "sales[sales.a > 0]['b'] = 1",
        "other[(other.a > 0) & (other.b > 0)].c = 1",
        "sales['b'][sales.a > 0] = 1",
        "other['b'][other['a'] > 0] = 1",
        "rows = sales.a > 0\nsales[rows]['b'] = 1",
        "sales['b'].iloc[0] = 1",
        "sales.loc[0]['b'] += 1",
        "sales.loc[sales.a.isna()]['b'] = 1",
        "sales[['a', 'b']].fillna(0, inplace=True)",
        "sales['a'].fillna(0, inplace=True)",
        "sales.dropna()\nsales.sort_values('a')",
        "sales[sales.a != 3]\nsales.head()",
        "sales.dropna()['b'] = 1",
        "other.head()\nother['b'][0] = 1",
        "other.drop('a')\nx = 1",
        "other['a'].map(codes)\nx = 1",
        "def first(text):\n    return text[0]\nsales.a.apply(first)\nx = 1",
        "text.replace('a', 'b')\nx = 1",
        "sorted(rows)\nx = 1",
        "sales.dropna();",
        "sales.dropna()\n;",
        "sales.sample(frac=1)\nx = 1",
        "sales.tz_convert('UTC')\nx = 1",
        "sales.index.rename('day')\nx = 1",
        "sales.dropna\nsales.head()",
        "sales.a.abs()\nx = 1",
        "np.log1p(sales['a'])\nx = 1",
        "pd.cut(sales.a, 3)\nx = 1",
        "scaler.transform(sales)\nx = 1",
        "sales.apply(lambda row: row.a * 2, axis=1)\nx = 1",
        "half = lambda a: a / 2\nsales.a.apply(lambda a: half(a))\nx = 1",
        "sales.a.map(other.to_dict())\nx = 1",
        "batches.map(lambda pair: pair[0])\nx = 1",
        "for i, row in sales.iterrows():\n    if row['a']:\n        row['b'] = 0",
    ],
)
def test_lost_work(source):
    assert len(found("no-effect", LOAD, source)) == 1


@pytest.mark.parametrize(
    "source",
    [
        "sales.dropna()",
        "sales.dropna(inplace=True)\nsales",
        "sales = sales.dropna()\nsales",
        "sales.head()\nsales.info()\nsales.plot()\nsales.to_csv('b.csv')\nx = 1",
        "sales\nsales.dropna()\nsales.dropna(how='all')",
        "%time sales.sort_values('a')\nx = 1",
        "InteractiveShell.ast_node_interactivity = 'all'\nsales.dropna()\nx = 1",
        "try:\n    sales.astype(int)\nexcept ValueError:\n    pass",
        "os.rename(a, b)\npath.replace(b)\ntable.drop()\nthread.join()\nrows.sort()\nx = 1",
        "class A:\n    def dropna(self): ...\nA().dropna()\nx = 1",
        "sales.loc[sales.a > 0, 'b'] = 1\nsales.ix[0, 'b'] = 1\nsales['a'].values[0] = 1",
        "sales.a.apply(download)\nsales.a.map(lambda a: seen.add(a))\nx = 1",
        "sales.dropna()\n\n# Or:\nsales[sales.a.notna()]",
        "sales.dropna(how='all')\nsales.dropna(axis=1)",
        "np.vstack(parts)\nnp.hstack(parts)",
        "sales.a.hist();",
        "sales.sample(3)\nx = 1",
        "sales[sales.a > 0]\nsales * 2\nx = 1",
        "sales.resample('D').ffill()\nsales.resample('D').mean()",
        "sales.index.rename('day', inplace=True)",
        "sales.style.apply(lambda column: column)\nx = 1",
        "table = sales.style.hide()\ntable.map(lambda a: 'color: red')\nx = 1",
        "def send(a):\n    return requests.post(a)\nsales.a.apply(send)\nx = 1",
        "def take(a):\n    del waiting[a]\n    return a\nsales.a.apply(take)\nx = 1",
        "from tools import download\nsales.a.map(download)\nx = 1",
        "book = pd.read_excel('a.xlsx', sheet_name=None)\nbook['May']['b'] = 1",
        "grid = xr.open_dataset('a.nc')\ngrid.groupby('t')\ngrid['a'].loc[0] = 1",
        "sales.a.apply(lambda a: os.replace(a, 'b'))\nx = 1",
        "sales.a.apply(lambda a: len(fetch(a)))\npool.map(work, jobs)\nx = 1",
        "for i, row in sales.iterrows():\n    row['b'] = 0\n    rows.append(row)",
        "config['a']['b'] = 1\ngrid[0][1] = 2",
        "df_by_year = load()\ndf_by_year[k]['b'] = 1",
        "def save(a):\n    out.write(a)\n    return a\nsales.a.map(save)\nx = 1",
        "df = {}\ndf['a']['b'] = 1",
        "arrays = {}\narrays['a'][arrays['a'] > 0] = 1",
    ],
)
def test_sound_statements(source):
    assert found("no-effect", LOAD, source) == []


@pytest.mark.parametrize(("printed", "findings"), [("ChainedAssignmentError", 1), ("done", 0)])
def test_an_older_pandas_did_change_a_column_in_place(printed, findings):
    output = {"output_type": "stream", "name": "stderr", "text": printed}
    cell = Cell("", "code", "sales['a'].fillna(0, inplace=True)", [output], 2)
    assert len(found("no-effect", LOAD, cell)) == findings


@pytest.mark.parametrize(("version", "findings"), [("2.2.3", 0), ("3.0.0", 1)])
def test_a_kernel_goes_by_its_pandas_where_warnings_are_hidden(monkeypatch, version, findings):
    monkeypatch.setattr(pd, "__version__", version)
    source = "def clean(df):\n    df['a'].fillna(0, inplace=True)"
    assert len(Session().run(source)) == findings
