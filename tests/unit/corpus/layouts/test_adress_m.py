def test_ground_truth_tables_define_labels_and_directories_define_splits(builder):
    for name in ("train/adrso1.wav", "train/adrso2.wav", "test-gr/madrs1.wav"):
        builder.write_wav(name)
    header = "age,gender,educ,dx,mmse\n"
    rows = "adrso1,70,male,12,Control,29\nadrso2,71,female,NA,ProbableAD,NA\n"
    builder.write_file("training-groundtruth.csv", f"adressfname,{header}{rows}")
    builder.write_file(
        "test-gr-groundtruth.csv", f"addressfname,{header}madrs1,72,Female,6,ProbableAD,20\n"
    )
    assert builder.read_corpus().layout == "ADReSS-M"
    assert builder.get_fields("label", "score", "education", "split") == {
        "adrso1": ("Control", 29, 12, "train"),
        "adrso2": ("AD", None, None, "train"),
        "madrs1": ("AD", 20, 6, "test"),
    }
