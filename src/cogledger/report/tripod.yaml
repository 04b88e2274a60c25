# The items of TRIPOD+AI (Collins and others, BMJ 2024;385:e078378), paraphrased.
# ChecklistItem in tripod.py documents the keys.
- item: 1
  text: "Title: whom the model is for, what it predicts, and whether it was built or tested."
- item: 2
  text: "Abstract: follow the separate checklist for abstracts."
- item: 3a
  text: "Background: the clinical problem, why it needs a model, and which models exist."
- item: 3b
  text: "Background: who would use the model, on whom, and at which point in care."
- item: 3c
  text: "Background: groups that are already known to fare worse in health."
- item: 4
  text: "Objectives: the aims, and whether they are to build a model, test one, or both."
- item: 5a
  text: "Data: where the training and test data came from, why, and whom they represent."
  sources: ["Methods: Data"]
  remainder: each corpus's origin, the reason for choosing it, and whom it represents
- item: 5b
  text: "Data: when recruitment and any follow-up began and ended."
- item: 6a
  text: "Participants: the kind of care setting, and how many centers took part, and where."
- item: 6b
  text: "Participants: who could be included."
- item: 6c
  text: "Participants: their treatments, and what the analysis did about them."
- item: 7
  text: "Preparation: how data were cleaned and checked, and whether alike in every group."
  sources: ["Methods: Inputs", tables/exclusions.csv]
  remainder: how the corpus was recorded, transcribed and checked, and whether alike in every group
- item: 8a
  text: "Outcome: what it is, why it was chosen, and how and when it was determined in each group."
  sources: ["Methods: Outcomes"]
  remainder: why it was chosen, the criteria, and when and how consistently they were applied
- item: 8b
  text: "Outcome: the training and demographics of anyone whose judgment decided it."
- item: 8c
  text: "Outcome: what was concealed from those who determined it."
- item: 9a
  text: "Predictors: how the candidates were chosen, and any screening before modeling."
  sources: ["Methods: Models", settings.json]
  remainder: the reasons for choosing these runs
- item: 9b
  text: "Predictors: what each one is, how and when it was measured, and any blinding."
  sources: ["Methods: Inputs", "Methods: Models"]
  remainder: the speech task, its timing, and whether examiners and transcribers knew the outcome
- item: 9c
  text: "Predictors: the training and demographics of anyone whose judgment measured them."
- item: 10
  text: "Sample size: why this many participants, and whether that is enough."
  sources: [tables/speakers-needed-*.csv, figures/learning-curve-*.svg]
  remainder: how the size was decided, since these estimates were made afterwards
- item: 11
  text: "Missing data: what was done about them, and why anything was left out."
  sources: ["Methods: Data", "Methods: Inputs", tables/cohort.csv, tables/exclusions.csv]
  remainder: why any values are missing, and the reasons for any excluded files
- item: 12a
  text: "Analysis: which data served for fitting, and which for testing."
  sources:
    - "Methods: Cross-validation"
    - "Methods: Test set"
    - "Methods: Site validation"
    - "Methods: External validation"
- item: 12b
  text: "Analysis: how predictors were scaled or transformed."
  sources: ["Methods: Inputs", "Methods: Models"]
- item: 12c
  text: "Analysis: each kind of model, why it was used, and how it was built, tuned and validated."
  sources: ["Methods: Models", "Methods: Departures from *", "Methods: Cross-validation", settings.json]
  remainder: the reasons for choosing these models
- item: 12d
  text: "Analysis: how differences between centers or other clusters were treated."
  sources: ["Methods: Site validation"]
- item: 12e
  text: "Analysis: the metrics and plots that judge and compare the models, and why these."
  sources: ["Methods: Metrics", "Methods: Comparisons", "Methods: Further analyses"]
  remainder: why they suit the intended use
- item: 12f
  text: "Analysis: any change to a model, such as recalibration, that followed from testing it."
  sources: ["Methods: External validation", "Methods: Test set"]
  remainder: any setting that was changed after seeing those results
- item: 12g
  text: "Analysis: how the tested predictions were computed."
  sources: ["Methods: Cross-validation", "Methods: External validation", "Methods: Versions", hashes.json]
- item: 13
  text: "Class imbalance: any remedy, its reason, and any recalibration after it."
  sources: ["Methods: Probabilities and thresholds"]
  remainder: why that suits the intended use
- item: 14
  text: "Fairness: what was done to address it, and why."
  sources: [tables/subgroups-*.csv]
  remainder: any measure beyond this comparison of groups, and the reasons
- item: 15
  text: "Output: what the model returns, and how and why any threshold was set."
  sources: ["Methods: Outcomes", "Methods: Probabilities and thresholds"]
  remainder: the clinical reason for any threshold
- item: 16
  text: "Training against test data: differences in setting, eligibility, outcome and predictors."
  sources: [tables/cohort.csv]
  requires: ["Methods: Test set", "Methods: External validation"]
  remainder: the differences in setting, eligibility, diagnosis and speech task
- item: 17
  text: "Ethics: the approving committee, and the participants' consent or its waiver."
- item: 18a
  text: "Funding: who paid, and what part they played."
- item: 18b
  text: "Conflicts of interest: each author's, including financial ones."
- item: 18c
  text: "Protocol: where to read it, or that there was none."
- item: 18d
  text: "Registration: the registry and number, or that there is none."
- item: 18e
  text: "Data sharing: whether and how others can get the data."
- item: 18f
  text: "Code sharing: whether and how others can get the analysis code."
  sources: ["Methods: Versions", settings.json, hashes.json]
  remainder: where to get the software, the study's repository and any code of their own
- item: 19
  text: "Patients and the public: their part in the study, or that they had none."
- item: 20a
  text: "Results: the participants at each step, with and without the outcome, and any follow-up."
  sources: ["Methods: Data", "Methods: Outcomes", tables/cohort.csv, tables/exclusions.csv]
  remainder: the steps before the corpus was assembled, and any follow-up
- item: 20b
  text: "Results: the participants' characteristics and missing values, by source and by group."
  sources: [tables/cohort.csv]
  remainder: dates, treatments, any follow-up, and characteristics that the table lacks
- item: 20c
  text: "Results: how the test participants compare with the training ones."
  sources: [tables/cohort.csv]
  requires: ["Methods: Test set", "Methods: External validation"]
  remainder: a comparison of the predictors that matter most
- item: 21
  text: "Results: the number of participants and of cases in each analysis."
  sources: ["Methods: Outcomes", "Methods: Cross-validation", tables/cohort.csv, tables/screening*.csv]
- item: 22
  text: "Results: the complete model, so that others can apply it, and the terms of its use."
  sources: [settings.json, hashes.json]
  remainder: how to get the fitted models, which the export omits, and on what terms
- item: 23a
  text: "Results: performance with confidence intervals, overall and in important subgroups."
  sources:
    - Summary
    - tables/leaderboard-*.csv
    - tables/test-*.csv
    - tables/external-*.csv
    - tables/screening*.csv
    - tables/calibration*.csv
    - tables/subgroups-*.csv
    - figures/decision-curve*.svg
  remainder: any important subgroup that these lack
- item: 23b
  text: "Results: how performance varied between centers or other clusters, if that was studied."
  sources: [tables/site-*.csv, tables/sites-*.csv]
  remainder: the results of any site that these withhold
- item: 24
  text: "Results: any updated model, and how well it did."
- item: 25
  text: "Discussion: what the results mean, for fairness too, given the aims and earlier work."
- item: 26
  text: "Discussion: the study's weaknesses, and how they affect bias, precision and generality."
- item: 27a
  text: "Use in care: how to detect and handle poor or absent input."
- item: 27b
  text: "Use in care: what users must do with the input or the model, and the skill that takes."
- item: 27c
  text: "Use in care: the research that should follow, especially on other populations."
