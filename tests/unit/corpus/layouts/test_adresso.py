def test_segments_are_read_and_the_progression_task_is_excluded(builder):
    builder.copy_fixture("adresso")
    builder.write_file(
        "ADReSSo21/diagnosis/train/segmentation/ad/adrso902.csv", "speaker,begin,end\nINV,0,900\n"
    )
    builder.write_wav("ADReSSo21/progression/train/audio/decline/adrsp001.wav")
    segments = builder.get_fields("segments")
    assert segments == {
        "adrso901": (((300, 950),),),
        "adrso902": ((),),
        "adrsdt91": (((300, 950),),),
    }
    examiner_segments = builder.get_fields("examiner_segments")
    assert (examiner_segments["adrso901"], examiner_segments["adrso902"]) == ((((0, 300),),), ((),))
    assert "adrso902.csv: The table has no PAR row, so the speakers are" in builder.get_notes()
    assert "all speech is the participant's" in builder.get_notes(speakers="single")
    assert [exclusion.reason for exclusion in builder.read_corpus().excluded] == [
        "progression task"
    ]
