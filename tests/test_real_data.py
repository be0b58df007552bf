"""The headline figures, at a smaller budget. These skip unless TEXTURE_GAFS_DATA names a folder of the data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from benchmarks import data, field_tables
from benchmarks.images import from_patches, mosaic_of
from tests.estimates.test_dependence import is_whole
from texture_gafs import AQClassifier, SubsetSelector, workflows


def test_genesis_on_the_papers_textures(real_data):
    dataset = workflows.load(data.brodatz(real_data, data.PAPERS_FOUR))
    (genesis,) = workflows.compare(dataset, ["genesis"]).record["methods"]
    assert genesis["accuracy"] >= 0.97 and genesis["n_features"] <= 9


def test_a_mosaic_of_the_papers_textures(real_data, tmp_path):
    images, mosaic, truth = mosaic_of(real_data, data.PAPERS_FOUR)
    assert np.mean(from_patches(images, tmp_path, "default").map(mosaic) == truth) >= 0.95


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_aq_on_the_13_tables(real_data):
    scores = [
        cross_val_score(AQClassifier(), *data.table(real_data / "tables", name), cv=data.FOLDS) for name in data.TABLES
    ]
    assert np.mean(scores) >= 0.83


@pytest.mark.parametrize(("number", "least"), [(1, 1), (3, 0.97)])
def test_monk(real_data, number, least):
    train, test = (pd.read_csv(real_data / f"tables/monks-{number}-{part}.csv") for part in ("train", "test"))
    selector = SubsetSelector(AQClassifier(nominal=range(6)), random_state=0).fit(train.iloc[:, :-1], train["class"])
    assert selector.score(test.iloc[:, :-1], test["class"]) >= least


def test_only_musks_molecule_is_taken_for_an_identifier(real_data):
    doubted = {
        path.name: notes[0]
        for path in (real_data / "tables").iterdir()
        if (notes := workflows.load(path).notes) and "identify" in notes[0]
    }
    assert list(doubted) == ["musk1.csv"] and "rows: molecule (" in doubted["musk1.csv"]


def test_each_field_table_is_split_as_it_was_made(real_data):
    folder = real_data / "field_tables"
    for entry in field_tables.entries(folder):
        table = field_tables.read(folder, entry)
        dataset = workflows.load(table, target=entry.target)
        assert not {field_tables.HIDDEN_ID, "pid"} & set(dataset.X), entry.file
        if entry.structure == "groups":
            assert is_whole(table[field_tables.HIDDEN_ID].to_numpy(), dataset), entry.file
        else:  # the order of Smarket's days does not change its figure
            assert (dataset.times is not None) == (entry.file == "Bikeshare.csv"), entry.file


def test_the_leak_in_the_credit_card_table_is_named(real_data):
    notes = workflows.load(real_data / "field_tables/CreditCard.csv", target="card").notes
    assert any("expenditure" in note for note in notes)


def test_solar_cells_share_a_layout_but_are_no_copies(real_data):
    assert workflows.load(real_data / "solar_cells/test", whole_images=True).groups is None
