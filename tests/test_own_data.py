"""Every job in turn on files that are neither the demo's nor NASA's, as a user's are."""

import zipfile

import pytest

import reportgen
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
from tests.fleet.frames import frame_of

NAMES = {"sensor4": "egt", "sensor9": "n2", "sensor11": "p3", "sensor15": "ratio"}
IN_SERVICE = [EnginePlan("N1", 200, 196), EnginePlan("N2", 200, 60), EnginePlan("N3", 200, 4)]


def cmapss_columns(folder, file_detector):
    frame_of(simulate_fleet(IN_SERVICE, seed=3, conditions=3)).to_csv(folder / "fleet.csv", index=False)
    return file_detector


def own_sensors_and_healthy_histories(folder, _):
    healthy = [EnginePlan(f"H{number}", 300, 70) for number in range(12)]
    for name, plans, seed in (("healthy.csv", healthy, 4), ("fleet.csv", IN_SERVICE, 3)):
        frame = frame_of(simulate_fleet(plans, seed=seed))[["engine", "cycle", *NAMES]]
        frame.rename(columns=NAMES).to_csv(folder / name, index=False)
    (folder / "sensors.csv").write_text("\n".join(["name", *NAMES.values()]))
    options = {"catalogue": folder / "sensors.csv", "histories": "healthy"}
    return reportgen.train(folder / "healthy.csv", out=folder / "detector", **options)


@pytest.mark.parametrize("prepare", [cmapss_columns, own_sensors_and_healthy_histories])
def test_run_explain_package_replay_and_mail(prepare, file_detector, tmp_path):
    model = prepare(tmp_path, file_detector)
    run = reportgen.run(tmp_path / "fleet.csv", model=model, out=tmp_path / "run", lang="es,en", jobs=1)
    assert not run.failures
    assert run.engines.status.tolist()[::2] == ["alert", "not_assessed"]
    assert reportgen.explain(run, "N1", 196).flagged

    package = reportgen.package(run, tmp_path / "evidence.zip")
    assert any(name.endswith("dossier.pdf") for name in zipfile.ZipFile(package.path).namelist())
    assert reportgen.verify(package.path, replay=True).replayed

    reportgen.mail(run, sender="a@example.org", to="b@example.org", out=tmp_path / "mail", ledger=tmp_path / "ledger")
    assert "N1" in next((tmp_path / "mail").glob("*.eml")).read_text()
