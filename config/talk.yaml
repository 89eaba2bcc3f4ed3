# yaml-language-server: $schema=schema.json
# Bajwa, "High-dimensional Regression and Dictionary Learning: Some Recent Advances for Tensor
# Data" (2020). Published values attach to the solvers named *_published; the others are ours.
# Images and maps are downloaded on first use. `--quick` runs a small variant.
seed: 0
experiments:
  talk-regression:
    description: >-
      The talk's regression experiment at noise 0.1, with our variants and SparseTucker added. A
      published fit takes 10 to 150 CPU-seconds, so this has 10 replicates where the
      authors have 50.
    problem: regression
    data: {source: synthetic, shape: [50, 50, 30], true_rank: 3, true_sparsity: [6, 6, 4], noise: 0.1}
    grid:
      n_samples: {from: 300, to: 1100, step: 200}
    solvers:
      sparse_tucker: {rank: 3}
      tpgd_published: {rank: 3, sparsity: [22, 22, 18]}
      tpgd: {rank: 3, sparsity: [22, 22, 18]}
      pgd_tucker_published: {rank: 3}
      pgd_tucker: {rank: 3}
      pgd_cp_published: {rank: 3}
      pgd_cp: {rank: 3}
      lasso: {}
    replicates: 10
    success: {metric: rel_error, below: 0.1}
    quick:
      replicates: 1
      grid: {n_samples: [700]}
      solvers: {sparse_tucker: {rank: 3}, tpgd_published: {rank: 3, sparsity: [22, 22, 18], max_iter: 700}, tpgd: {rank: 3, sparsity: [22, 22, 18]}}
    references:
      - {source: &ahmed "Ahmed, Raja and Bajwa (2020), median of 50 trials", solver: tpgd_published, metric: rel_error, at: {n_samples: 300}, value: 1.42}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 500}, value: 0.625}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 700}, value: 0.0252}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 900}, value: 0.0236}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 1100}, value: 0.0219}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 300}, value: 1.27}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 500}, value: 0.992}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 700}, value: 0.674}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 900}, value: 0.0352}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 1100}, value: 0.0299}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 300}, value: 2.02}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 500}, value: 1.75}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 700}, value: 1.53}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 900}, value: 0.339}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 1100}, value: 0.311}

  talk-regression-noisy:
    description: >-
      The same experiment at noise 0.4, where the authors use a smaller sparsity and CP rank 2.
    problem: regression
    data: {source: synthetic, shape: [50, 50, 30], true_rank: 3, true_sparsity: [6, 6, 4], noise: 0.4}
    grid:
      n_samples: {from: 300, to: 1100, step: 200}
    solvers:
      sparse_tucker: {rank: 3}
      tpgd_published: {rank: 3, sparsity: [20, 20, 16]}
      tpgd: {rank: 3, sparsity: [20, 20, 16]}
      pgd_tucker_published: {rank: 3}
      pgd_tucker: {rank: 3}
      pgd_cp_published: {rank: 2}
      pgd_cp: {rank: 2}
      lasso: {}
    replicates: 10
    success: {metric: rel_error, below: 0.2}
    quick:
      replicates: 1
      grid: {n_samples: [700]}
      solvers: {sparse_tucker: {rank: 3}, tpgd_published: {rank: 3, sparsity: [20, 20, 16], max_iter: 700}, tpgd: {rank: 3, sparsity: [20, 20, 16]}}
    references:
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 300}, value: 1.37}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 500}, value: 0.575}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 700}, value: 0.118}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 900}, value: 0.0946}
      - {source: *ahmed, solver: tpgd_published, metric: rel_error, at: {n_samples: 1100}, value: 0.0928}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 300}, value: 1.29}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 500}, value: 1.01}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 700}, value: 0.734}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 900}, value: 0.166}
      - {source: *ahmed, solver: pgd_tucker_published, metric: rel_error, at: {n_samples: 1100}, value: 0.125}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 300}, value: 1.93}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 500}, value: 1.64}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 700}, value: 1.45}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 900}, value: 0.444}
      - {source: *ahmed, solver: pgd_cp_published, metric: rel_error, at: {n_samples: 1100}, value: 0.405}

  adhd-kki:
    description: >-
      ADHD from the 11 fALFF maps of the KKI test site, leaving one out at a time. This shows the
      path working on real maps; ten training subjects are far too few to learn from.
    problem: classification
    data: {source: kki, split: leave_one_out}
    solvers:
      tpgd_published: {rank: 3, sparsity: 20, step: 1.0e-5, max_iter: 1000}
      tpgd: {rank: 3, sparsity: 20}
      pgd_tucker_published: {rank: 3, step: 1.0e-5, max_iter: 1000}
      pgd_tucker: {rank: 3}
      pgd_cp_published: {rank: 3, step: 1.0e-5, max_iter: 1000}
      pgd_cp: {rank: 3}
      lasso: {}
      svr: {}
      cp_logistic: {rank: 3, class_weight: balanced}
    replicates: 1
    optional: true
    references:
      - {source: "Bajwa, KKI table", solver: tpgd_published, metric: harmonic_mean, value: 0.65, not_comparable: "the talk trains on 78 other subjects"}
      - {source: "Bajwa, KKI table", solver: pgd_tucker_published, metric: harmonic_mean, value: 0.4, not_comparable: "the talk trains on 78 other subjects"}
      - {source: "Bajwa, KKI table", solver: pgd_cp_published, metric: harmonic_mean, value: 0.4, not_comparable: "the talk trains on 78 other subjects"}
      - {source: "Bajwa, KKI table", solver: lasso, metric: harmonic_mean, value: 0, not_comparable: "the talk trains on 78 other subjects"}
      - {source: "Bajwa, KKI table", solver: svr, metric: harmonic_mean, value: 0, not_comparable: "the talk trains on 78 other subjects"}
    quick:
      solvers:
        tpgd: {rank: 3, sparsity: 20}
      references: []

  adhd200:
    description: >-
      ADHD from fALFF maps, one model a site, on the study's own test release. The talk fits no
      intercept and centres the test set on its own mean; here an intercept is fitted and nothing is
      taken from the test set. The published solvers get a step that cannot diverge on maps of this
      size, where the authors use 1e-4 in the maps' own units. With so few test subjects, read each
      rate beside its chance level.
      It needs the fALFF maps and phenotype tables from NITRC, unpacked in data/adhd200 at the top
      of a clone; or copy this config and set `folder`. See docs/data.md.
    problem: classification
    data: {source: adhd200, folder: ../data/adhd200}
    grid:
      site: [NeuroIMAGE, KKI, NYU]
    solvers:
      tpgd_published: {rank: 3, sparsity: 20, step: 1.0e-5, max_iter: 1000}
      tpgd: {rank: 3, sparsity: 20}
      pgd_tucker_published: {rank: 3, step: 1.0e-5, max_iter: 1000}
      pgd_tucker: {rank: 3}
      pgd_cp_published: {rank: 3, step: 1.0e-5, max_iter: 1000}
      pgd_cp: {rank: 3}
      lasso: {}
      svr: {}
      cp_logistic: {rank: 3, class_weight: balanced}
    replicates: 1
    optional: true
    references:
      - {source: "Bajwa, NeuroIMAGE table", solver: tpgd_published, metric: specificity, at: {site: NeuroIMAGE}, value: 0.68}
      - {source: "Bajwa, NeuroIMAGE table", solver: pgd_tucker_published, metric: specificity, at: {site: NeuroIMAGE}, value: 0.57}
      - {source: "Bajwa, NeuroIMAGE table", solver: pgd_cp_published, metric: specificity, at: {site: NeuroIMAGE}, value: 0.57}
      - {source: "Bajwa, NeuroIMAGE table", solver: lasso, metric: specificity, at: {site: NeuroIMAGE}, value: 1}
      - {source: "Bajwa, NeuroIMAGE table", solver: svr, metric: specificity, at: {site: NeuroIMAGE}, value: 0.89}
      - {source: "Bajwa, NeuroIMAGE table", solver: tpgd_published, metric: sensitivity, at: {site: NeuroIMAGE}, value: 0.73}
      - {source: "Bajwa, NeuroIMAGE table", solver: pgd_tucker_published, metric: sensitivity, at: {site: NeuroIMAGE}, value: 0.45}
      - {source: "Bajwa, NeuroIMAGE table", solver: pgd_cp_published, metric: sensitivity, at: {site: NeuroIMAGE}, value: 0.64}
      - {source: "Bajwa, NeuroIMAGE table", solver: lasso, metric: sensitivity, at: {site: NeuroIMAGE}, value: 0.18}
      - {source: "Bajwa, NeuroIMAGE table", solver: svr, metric: sensitivity, at: {site: NeuroIMAGE}, value: 0.36}
      - {source: "Bajwa, NeuroIMAGE table", solver: tpgd_published, metric: harmonic_mean, at: {site: NeuroIMAGE}, value: 0.7}
      - {source: "Bajwa, NeuroIMAGE table", solver: pgd_tucker_published, metric: harmonic_mean, at: {site: NeuroIMAGE}, value: 0.5}
      - {source: "Bajwa, NeuroIMAGE table", solver: pgd_cp_published, metric: harmonic_mean, at: {site: NeuroIMAGE}, value: 0.6}
      - {source: "Bajwa, NeuroIMAGE table", solver: lasso, metric: harmonic_mean, at: {site: NeuroIMAGE}, value: 0.31}
      - {source: "Bajwa, NeuroIMAGE table", solver: svr, metric: harmonic_mean, at: {site: NeuroIMAGE}, value: 0.51}
      - {source: "Bajwa, KKI table", solver: tpgd_published, metric: specificity, at: {site: KKI}, value: 0.63}
      - {source: "Bajwa, KKI table", solver: pgd_tucker_published, metric: specificity, at: {site: KKI}, value: 0.5}
      - {source: "Bajwa, KKI table", solver: pgd_cp_published, metric: specificity, at: {site: KKI}, value: 0.5}
      - {source: "Bajwa, KKI table", solver: lasso, metric: specificity, at: {site: KKI}, value: 1}
      - {source: "Bajwa, KKI table", solver: svr, metric: specificity, at: {site: KKI}, value: 1}
      - {source: "Bajwa, KKI table", solver: tpgd_published, metric: sensitivity, at: {site: KKI}, value: 0.67}
      - {source: "Bajwa, KKI table", solver: pgd_tucker_published, metric: sensitivity, at: {site: KKI}, value: 0.33}
      - {source: "Bajwa, KKI table", solver: pgd_cp_published, metric: sensitivity, at: {site: KKI}, value: 0.33}
      - {source: "Bajwa, KKI table", solver: lasso, metric: sensitivity, at: {site: KKI}, value: 0}
      - {source: "Bajwa, KKI table", solver: svr, metric: sensitivity, at: {site: KKI}, value: 0}
      - {source: "Bajwa, KKI table", solver: tpgd_published, metric: harmonic_mean, at: {site: KKI}, value: 0.65}
      - {source: "Bajwa, KKI table", solver: pgd_tucker_published, metric: harmonic_mean, at: {site: KKI}, value: 0.4}
      - {source: "Bajwa, KKI table", solver: pgd_cp_published, metric: harmonic_mean, at: {site: KKI}, value: 0.4}
      - {source: "Bajwa, KKI table", solver: lasso, metric: harmonic_mean, at: {site: KKI}, value: 0}
      - {source: "Bajwa, KKI table", solver: svr, metric: harmonic_mean, at: {site: KKI}, value: 0}
      - {source: "Bajwa, NYU table", solver: tpgd_published, metric: harmonic_mean, at: {site: NYU}, value: 0.55}
      - {source: "Bajwa, NYU table", solver: pgd_tucker_published, metric: harmonic_mean, at: {site: NYU}, value: 0.59}
      - {source: "Bajwa, NYU table", solver: pgd_cp_published, metric: harmonic_mean, at: {site: NYU}, value: 0.56}
      - {source: "Bajwa, NYU table", solver: lasso, metric: harmonic_mean, at: {site: NYU}, value: 0.48}
      - {source: "Bajwa, NYU table", solver: svr, metric: harmonic_mean, at: {site: NYU}, value: 0.26}

  denoising-table:
    description: >-
      The talk's first table, with noise added once to the image and the fixed DCT beside the
      learners. Astronaut stands in for Lena. The refinement, which evens out the learners, is off.
    problem: denoising
    optional: true
    data: {refine: false, n_patches: 5000}
    grid:
      image: [house, castle, mushroom, astronaut]
      noise: [10, 50]
    solvers:
      dct: {}
      ksvd_published: {}
      ksvd: {}
      sedil_published: {}
      sedil: {}
      bcd_published: {coder: fista}
      bcd: {}
      tefdil_published: {coder: fista}
      tefdil: {}
      bcd_lsr_published: {use: bcd_published, rank: 8, coder: fista}
      bcd_lsr: {use: bcd, rank: 8}
      stark_published: {coder: fista}
      stark: {}
      tefdil_lsr_published: {use: tefdil_published, rank: 32, coder: fista}
      tefdil_lsr: {use: tefdil, rank: 32}
    replicates: 1
    references:
      - &first
        source: "Bajwa, first table"
        metric: psnr
        not_comparable: &patchwise >-
          The slides add independent noise to each patch of the clean image, so averaging the
          overlaps removes noise with no model at all, and they code with 39 atoms at any noise.
          We add noise once, to the image.
        solver: ksvd_published
        at: {image: house, noise: 10}
        value: 35.67
      - {<<: *first, solver: sedil_published, at: {image: house, noise: 10}, value: 23.189}
      - {<<: *first, solver: bcd_published, at: {image: house, noise: 10}, value: 31.609}
      - {<<: *first, solver: tefdil_published, at: {image: house, noise: 10}, value: 36.295}
      - {<<: *first, solver: bcd_lsr_published, at: {image: house, noise: 10}, value: 32.295}
      - {<<: *first, solver: stark_published, at: {image: house, noise: 10}, value: 33.4}
      - {<<: *first, solver: tefdil_lsr_published, at: {image: house, noise: 10}, value: 37.127}
      - {<<: *first, solver: ksvd_published, at: {image: house, noise: 50}, value: 25.468}
      - {<<: *first, solver: sedil_published, at: {image: house, noise: 50}, value: 23.692}
      - {<<: *first, solver: bcd_published, at: {image: house, noise: 50}, value: 24.83}
      - {<<: *first, solver: tefdil_published, at: {image: house, noise: 50}, value: 27.541}
      - {<<: *first, solver: bcd_lsr_published, at: {image: house, noise: 50}, value: 21.613}
      - {<<: *first, solver: stark_published, at: {image: house, noise: 50}, value: 27.394}
      - {<<: *first, solver: tefdil_lsr_published, at: {image: house, noise: 50}, value: 26.59}
      - {<<: *first, solver: ksvd_published, at: {image: castle, noise: 10}, value: 33.091}
      - {<<: *first, solver: sedil_published, at: {image: castle, noise: 10}, value: 23.695}
      - {<<: *first, solver: bcd_published, at: {image: castle, noise: 10}, value: 32.759}
      - {<<: *first, solver: tefdil_published, at: {image: castle, noise: 10}, value: 34.503}
      - {<<: *first, solver: bcd_lsr_published, at: {image: castle, noise: 10}, value: 30.356}
      - {<<: *first, solver: stark_published, at: {image: castle, noise: 10}, value: 37.043}
      - {<<: *first, solver: tefdil_lsr_published, at: {image: castle, noise: 10}, value: 35.1}
      - {<<: *first, solver: ksvd_published, at: {image: castle, noise: 50}, value: 22.418}
      - {<<: *first, solver: sedil_published, at: {image: castle, noise: 50}, value: 23.266}
      - {<<: *first, solver: bcd_published, at: {image: castle, noise: 50}, value: 22.306}
      - {<<: *first, solver: tefdil_published, at: {image: castle, noise: 50}, value: 24.667}
      - {<<: *first, solver: bcd_lsr_published, at: {image: castle, noise: 50}, value: 20.441}
      - {<<: *first, solver: stark_published, at: {image: castle, noise: 50}, value: 24.496}
      - {<<: *first, solver: tefdil_lsr_published, at: {image: castle, noise: 50}, value: 23.337}
      - {<<: *first, solver: ksvd_published, at: {image: mushroom, noise: 10}, value: 34.496}
      - {<<: *first, solver: sedil_published, at: {image: mushroom, noise: 10}, value: 25.814}
      - {<<: *first, solver: bcd_published, at: {image: mushroom, noise: 10}, value: 33.28}
      - {<<: *first, solver: tefdil_published, at: {image: mushroom, noise: 10}, value: 36.538}
      - {<<: *first, solver: bcd_lsr_published, at: {image: mushroom, noise: 10}, value: 32.21}
      - {<<: *first, solver: stark_published, at: {image: mushroom, noise: 10}, value: 36.944}
      - {<<: *first, solver: tefdil_lsr_published, at: {image: mushroom, noise: 10}, value: 37.703}
      - {<<: *first, solver: ksvd_published, at: {image: mushroom, noise: 50}, value: 22.549}
      - {<<: *first, solver: sedil_published, at: {image: mushroom, noise: 50}, value: 22.946}
      - {<<: *first, solver: bcd_published, at: {image: mushroom, noise: 50}, value: 22.855}
      - {<<: *first, solver: tefdil_published, at: {image: mushroom, noise: 50}, value: 22.928}
      - {<<: *first, solver: bcd_lsr_published, at: {image: mushroom, noise: 50}, value: 21.779}
      - {<<: *first, solver: stark_published, at: {image: mushroom, noise: 50}, value: 25.108}
      - {<<: *first, solver: tefdil_lsr_published, at: {image: mushroom, noise: 50}, value: 22.837}
    quick:
      data: {crop: 16, refine: false}
      grid: {image: [astronaut], noise: [50]}

  denoising-rank:
    description: The talk's second table, PSNR and parameters against the separation rank.
    problem: denoising
    optional: true
    data: {image: mushroom, refine: false, n_patches: 5000}
    grid:
      noise: [10, 50]
      rank: [1, 4, 8, 16, 32]
    solvers:
      dct: {}
      ksvd_published: {}
      ksvd: {}
      tefdil_published: {coder: fista}
      tefdil: {}
    replicates: 1
    references:
      - &second
        source: "Bajwa, second table"
        metric: psnr
        not_comparable: *patchwise
        solver: tefdil_published
        at: {noise: 10, rank: 1}
        value: 36.538
      - {<<: *second, solver: tefdil_published, at: {noise: 10, rank: 4}, value: 36.754}
      - {<<: *second, solver: tefdil_published, at: {noise: 10, rank: 8}, value: 37.417}
      - {<<: *second, solver: tefdil_published, at: {noise: 10, rank: 16}, value: 37.491}
      - {<<: *second, solver: tefdil_published, at: {noise: 10, rank: 32}, value: 37.702}
      - {<<: *second, solver: tefdil_published, at: {noise: 50, rank: 1}, value: 22.928}
      - {<<: *second, solver: tefdil_published, at: {noise: 50, rank: 4}, value: 22.835}
      - {<<: *second, solver: tefdil_published, at: {noise: 50, rank: 8}, value: 22.838}
      - {<<: *second, solver: tefdil_published, at: {noise: 50, rank: 16}, value: 22.842}
      - {<<: *second, solver: tefdil_published, at: {noise: 50, rank: 32}, value: 22.837}
      - {<<: *second, solver: ksvd_published, at: {noise: 10}, value: 34.496}
      - {<<: *second, solver: ksvd_published, at: {noise: 50}, value: 22.549}
      - {source: "Bajwa, second table", solver: tefdil_published, metric: n_parameters, at: {noise: 10, rank: 1}, value: 265, tolerance: 0}
      - {source: "Bajwa, second table", solver: ksvd_published, metric: n_parameters, at: {noise: 10}, value: 147456, tolerance: 0}
      - &count
        source: "Bajwa, second table"
        solver: tefdil_published
        metric: n_parameters
        not_comparable: We also count the 768 scales that normalise a sum of several products.
        at: {noise: 10, rank: 4}
        value: 1060
      - {<<: *count, at: {noise: 10, rank: 8}, value: 2120}
      - {<<: *count, at: {noise: 10, rank: 16}, value: 4240}
      - {<<: *count, at: {noise: 10, rank: 32}, value: 8480}
    quick:
      data: {image: chelsea, crop: 16, refine: false}
      grid: {noise: [50], rank: [1, 4]}

  denoising-patches:
    description: PSNR against the number of training patches, for few parameters and for many.
    problem: denoising
    data: {image: astronaut, crop: 256, noise: 25, refine: false}
    grid:
      n_patches: [100, 400, 1600, 6400, 25600]
    solvers:
      dct: {}
      ksvd: {}
      bcd: {}
      tefdil: {}
      bcd_lsr: {use: bcd, rank: 8}
    replicates: 2
    quick:
      data: {image: astronaut, crop: 32, noise: 25, refine: false}
      grid: {n_patches: [100, 400]}
      replicates: 1

  dictionary-samples:
    description: >-
      How many noiseless samples each learner needs to recover 90% of the 210 atoms of a Kronecker
      dictionary. Each learner chooses its sparsity from the samples.
    problem: dictionary
    data: {shape: [4, 4, 5], atoms: [5, 6, 7], true_sparsity: 3}
    grid:
      n_samples: [12, 25, 50, 100, 200, 400, 1600, 3200, 6400, 12800]
    solvers:
      ksvd: {}
      stark: {}
      tefdil: {}
      bcd: {}
    replicates: 6
    success: {metric: atoms_recovered, above: 0.9}
    quick:
      grid: {n_samples: [50, 200]}
      replicates: 1

  dictionary-rivals:
    description: >-
      The Kronecker learners that the talk names, and its own as published, beside our TeFDiL. All
      are told the sparsity. Only ours escapes from local minima.
    problem: dictionary
    data: {shape: [6, 5], atoms: [7, 6], true_sparsity: 2}
    grid:
      n_samples: [100, 400, 1600]
    solvers:
      gradtensor: {sparsity: 2}
      kronecker_dl: {sparsity: 2}
      khosvd: {sparsity: 2}
      sukro: {sparsity: 2}
      ksvd_published: {sparsity: 2}
      bcd_published: {sparsity: 2}
      stark_published: {sparsity: 2, penalty: 0.111, threshold: 5, admm_steps: 5}
      tefdil_published: {sparsity: 2}
      tefdil: {sparsity: 2}
    replicates: 10
    headline: atoms_recovered
    quick: {replicates: 1, grid: {n_samples: [400]}}
