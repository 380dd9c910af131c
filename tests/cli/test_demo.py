def test_demo_prints_decisions_and_creates_no_files(run_cli, tmp_path):
    stdout = run_cli("demo").stdout

    assert "synthetic" in stdout
    assert "$ earmark verify john" in stdout
    assert "accepted" in stdout
    assert "rejected" in stdout
    assert not list(tmp_path.iterdir())
