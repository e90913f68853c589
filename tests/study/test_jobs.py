import os
import signal

import pytest

import fuzzyctl as fz
from fuzzyctl.study.entries import Entry
from fuzzyctl.study.fingerprints import fingerprint

ENTRIES = {"mine": "mine.rules", "nn": "mlp", "lqr": "lqr"}
TUNED = {"use": "mine.rules", "tune": True}


def test_threads_and_dask_agree_though_a_worker_is_killed(compare, numbers, monkeypatch):
    distributed = pytest.importorskip("distributed")
    found = []
    for threads in "12":
        monkeypatch.setenv("FUZZYCTL_THREADS", threads)
        found.append(numbers(compare(ENTRIES)))
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        workers, killed = client.run(os.getpid), []

        def kill_a_busy_worker(done, total):
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if done and busy and not killed:
                killed.append(workers[busy[0]])
                os.kill(killed[0], signal.SIGTERM)

        address = cluster.scheduler_address
        found.append(numbers(compare(ENTRIES, scheduler=address, progress=kill_a_busy_worker)))
    assert killed
    assert found[0] == found[1] == found[2]


def test_an_interrupted_study_resumes(compare, numbers, folder, monkeypatch):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(ENTRIES, store="kept", progress=interrupt)
    resumed = compare(ENTRIES, store="kept")
    assert resumed.reused == 3
    assert numbers(resumed) == numbers(compare(ENTRIES))

    monkeypatch.setattr(Entry, "train", lambda *_: pytest.fail("it was trained again"))
    longer = compare(ENTRIES, store="kept", episodes=50)
    assert longer["nn"].costs[:, :40].tolist() == resumed["nn"].costs.tolist()


def test_changed_or_damaged_work_is_not_reused(compare, folder):
    def reused(**keywords):
        return compare(["mine.rules", "lqr"], store="kept", **keywords).reused

    def edit(name, old, new):
        (folder / name).write_text((folder / name).read_text().replace(old, new))

    assert (reused(), reused()) == (0, 2)
    assert reused(noise=0.1) == reused(seed=1) == reused(plant_params={"gain": 0.4}) == 0
    edit("mine.rules", "[-1, 1]", "[-2, 2]")
    assert reused() == 1
    edit("lag.py", "0.1 * u**2", "0.2 * u**2")
    assert reused() == 0
    for file in (folder / "kept").glob("*.npz"):
        file.write_bytes(file.read_bytes()[:100])
    assert (reused(), reused()) == (0, 2)


def test_a_training_that_ctrl_c_cut_short_is_not_kept(compare, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("fuzzyctl.control.search.Search.run", interrupt)
        compare([TUNED], store="kept")
    assert compare([TUNED], store="kept").reused == 0


def test_a_fingerprint_follows_globals_closures_and_attributes():
    class Gain:
        def __init__(self, k):
            self.k = k

    def law(k, offset=0):
        gain = Gain(k)
        return lambda x: gain.k * x + offset + len(ENTRIES)

    first = fingerprint(law(1))
    assert first and first == fingerprint(law(1))
    assert first not in (fingerprint(law(2)), fingerprint(law(1, 1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ENTRIES, "more", "pid")
        assert fingerprint(law(1)) != first
    assert fingerprint(x for x in "hidden") is None


def test_every_bundled_plant_has_a_fingerprint_of_its_own():
    names = fz.api.bundled_plants()
    assert len({fingerprint(fz.load_plant(name)) for name in names} - {None}) == len(names)
