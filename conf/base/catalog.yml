# ${storage_root:} is the parameter storage.root, and ${study_name:} the Kedro environment.
# A task's supplied expert or recordings file is added to these as a raw dataset.

# Shared by every study on a task. Its further experts count as tasks, such as lunarlander_expert1.

"{task}__expert":
  type: usn.datasets.PoliciesDataset
  filepath: ${storage_root:}/01_experts/{task}/policy.json
  versioned: true
  metadata: {kedro-viz: {layer: experts}}

# A scripted expert is code, which the settings name. Only its score is stored.
"{task}__trial":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/01_experts/{task}/trial.csv
  versioned: true
  metadata: {kedro-viz: {layer: experts}}

"{task}__demonstrations":
  type: usn.datasets.DemonstrationsDataset
  filepath: ${storage_root:}/02_demonstrations/{task}/demonstrations.parquet
  versioned: true
  metadata: {kedro-viz: {layer: demonstrations}}

# A part is some (rate, seed) cells of a task and noise kind; a method trains it as one stack.

"{task}__{noise}__{part}__labels":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/03_labels/${study_name:}/{task}/{noise}/{part}/labels.parquet
  versioned: true
  metadata: {kedro-viz: {layer: labels}}

"{task}__{noise}__{part}__confusion":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/03_labels/${study_name:}/{task}/{noise}/{part}/confusion.csv
  versioned: true
  metadata: {kedro-viz: {layer: labels}}

"{task}__{noise}__{part}__{aid}__repaired":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/04_repaired/${study_name:}/{task}/{noise}/{part}/{aid}/labels.parquet
  versioned: true
  metadata: {kedro-viz: {layer: repaired}}

# With `study.tune`: every candidate's score, and the settings that each method then has on a task.

tuning:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/tuning.csv
  versioned: true

"{task}__{method}__settings":
  type: usn.datasets.MethodDataset
  filepath: ${storage_root:}/06_models/${study_name:}/{task}/{method}/settings.json
  versioned: true

# An online method's start, before its adversarial phase.

"{task}__{noise}__{part}__{method}__clones":
  type: usn.datasets.PoliciesDataset
  filepath: ${storage_root:}/05_clones/${study_name:}/{task}/{noise}/{part}/{method}/policy.json
  versioned: true
  metadata: {kedro-viz: {layer: clones}}

"{task}__{noise}__{part}__{method}__cloning_curves":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/05_clones/${study_name:}/{task}/{noise}/{part}/{method}/curves.parquet
  versioned: true
  metadata: {kedro-viz: {layer: clones}}

"{task}__{noise}__{part}__{method}__policies":
  type: usn.datasets.PoliciesDataset
  filepath: ${storage_root:}/06_models/${study_name:}/{task}/{noise}/{part}/{method}/policy.json
  versioned: true
  metadata: {kedro-viz: {layer: models}}

"{task}__{noise}__{part}__{method}__curves":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/06_models/${study_name:}/{task}/{noise}/{part}/{method}/curves.parquet
  versioned: true
  metadata: {kedro-viz: {layer: models}}

"{task}__{noise}__{part}__{method}__scores":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/07_scores/${study_name:}/{task}/{noise}/{part}/{method}/scores.parquet
  versioned: true
  metadata: {kedro-viz: {layer: scores}}

"{task}__{noise}__{part}__{method}__drift":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/07_scores/${study_name:}/{task}/{noise}/{part}/{method}/drift.parquet
  versioned: true
  metadata: {kedro-viz: {layer: scores}}

"{task}__references":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/07_scores/${study_name:}/{task}/references.parquet
  versioned: true
  metadata: {kedro-viz: {layer: scores}}

"{task}__{method}__measurements":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/07_scores/${study_name:}/{task}/{method}/measurements.parquet
  versioned: true
  metadata: {kedro-viz: {layer: scores}}

"{task}__detection":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/07_scores/${study_name:}/{task}/detection.parquet
  versioned: true
  metadata: {kedro-viz: {layer: scores}}

"{task}__selection":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/07_scores/${study_name:}/{task}/selection.parquet
  versioned: true
  metadata: {kedro-viz: {layer: scores}}

# What a study ends with.

results:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/results.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

summary:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/summary.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

comparisons:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/comparisons.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

aggregates:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/aggregates.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

latex_tables:
  type: usn.datasets.PageDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/paper/tables.tex
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

returns_pdf:
  type: usn.datasets.FigureDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/paper/returns.pdf
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

returns_svg:
  type: usn.datasets.FigureDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/paper/returns.svg
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

returns_figure:
  type: usn.datasets.FigureDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/returns.png
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

report:
  type: usn.datasets.PageDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/report.html
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

drift:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/drift.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

drift_figure:
  type: usn.datasets.FigureDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/drift.png
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

measurements:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/measurements.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

correlations:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/correlations.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

correlation_figure:
  type: usn.datasets.FigureDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/correlation.png
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

detection:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/detection.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

selection:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/selection.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

detection_figure:
  type: usn.datasets.FigureDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/detection.png
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

# The compounding_error pipeline.

compounding:
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/compounding.csv
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

compounding_figure:
  type: usn.datasets.FigureDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/compounding.png
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

# The label_audit pipeline.

"{task}__audit":
  type: usn.datasets.TableDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/{task}/audit.parquet
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}

"{task}__relabelled":
  type: usn.datasets.DemonstrationsDataset
  filepath: ${storage_root:}/04_repaired/${study_name:}/{task}/relabelled.parquet
  versioned: true
  metadata: {kedro-viz: {layer: repaired}}

"{task}__audit_report":
  type: usn.datasets.PageDataset
  filepath: ${storage_root:}/08_reporting/${study_name:}/{task}/audit.html
  versioned: true
  metadata: {kedro-viz: {layer: reporting}}
