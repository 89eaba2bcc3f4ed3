# yaml-language-server: $schema=schema.json
# Every supervised solver on every real task. Run: tensorsweep run real-data
# To add your method, copy this file and add a line under `&regressors`. A regressor there also
# classifies, by regression on labels of ±1. A classifier goes beside `cp_logistic`.

experiments:
  real-regression:
    description: Brain volume from connectomes, sugar's colour from spectra, and COVID-19 severity.
    problem: regression
    data: {split: k_fold}
    grid:
      source: [connectomes, sugar, covid19]
    solvers: &regressors
      # mine: {use: "mine.py:Model"}
      auto: {}
      kronecker_ridge: {}
      sparse_tucker: {}
      tensor_glm: {}
      tpgd: {}
      pgd_tucker: {}
      pgd_cp: {}
      npls: {}
      pls: {}
      ridge: {}
      lasso: {}
      svr: {}
    replicates: 5
    headline: test_r2
    average_over: [source]
    quick:
      grid: {source: [covid19]}
      solvers: {auto: {}, ridge: {}}
      replicates: 1

  real-classification:
    description: >-
      Response to interferon β, MNIST 3 against 5 from 150 samples, sex from connectomes, and 21
      classes from a sensor array.
    problem: classification
    data: {split: k_fold}
    grid:
      task:
        zip:
          source: [interferon, mnist, connectomes, sensor_array]
          classes: [null, [3, 5], null, null]
          n_samples: [null, 150, null, null]
    solvers:
      <<: *regressors
      cp_logistic: {}
      cp_svm: {}
      tucker_logistic: {}
      tucker_svm: {}
      logistic: {}
      svm: {}
    replicates: 5
    headline: auc
    average_over: [task]
    quick:
      grid: {task: {zip: {source: [mnist], classes: [[3, 5]], n_samples: [150]}}}
      solvers: {auto: {}, logistic: {}}
      replicates: 1
