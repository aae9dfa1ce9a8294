---
title: evenkeel.cluster
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
notesdir: fragments
output:
  - file: CHANGELOG.md
    format: md
use_fqcn: true
# The plugins are read from a copy, which should leave out .venv/ and .cache/.
vcs: auto
