from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ltr


def test_folds_keep_each_person_whole_and_test_everyone_once(town_study):
    people, folds = town_study.judged.requests["user_id"], town_study.folds()
    assert (np.sum([fold.test for fold in folds], axis=0) == 1).all()
    assert [people[fold.test].nunique() for fold in folds] == [3] * 5
    assert not any(set(people[fold.train]) & set(people[fold.test]) for fold in folds)
    assert (folds[0].test != town_study.folds(1)[0].test).any()


def test_fewer_people_than_folds(ranking):
    assert len(ltr.open_study(ranking(3)).folds()) == 3
    with pytest.raises(ltr.InputError, match="two people or more"):
        ltr.open_study(ranking(1)).folds()


def test_time_ordered_folds_train_on_answers_that_are_past(town):
    checkins = replace(town, qrels=None, ratings=None)
    study = ltr.open_study(checkins, features={"groups": ["distance"]})
    times = study.dataset.requests["time"]
    assert len(study.folds()) == 5
    for fold in study.folds():
        assert times[fold.train].max() + pd.Timedelta(hours=3) < times[fold.test].min()


def test_mq2008_has_its_official_folds(data):
    study = ltr.open_study("mq2008", data_dir=data)
    # The numbers of training and test queries in LETOR 4.0's Fold1 to Fold5.
    sizes = [(fold.train.sum(), fold.test.sum()) for fold in study.folds()]
    assert sizes == [(471, 156), (471, 157), (470, 157), (470, 157), (470, 157)]
