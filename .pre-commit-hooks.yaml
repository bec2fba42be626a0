- id: plimsoll-check
  name: plimsoll check
  description: Finds mistakes in HTCondor config files, submit files and DAGs
  entry: plimsoll check --each --strict --quiet
  language: system
  files: (\.(sub|submit|jdl|dag)$|condor.*\.(conf|config)$|(^|/)condor_config[^/]*$|(^|/)config\.d/)
