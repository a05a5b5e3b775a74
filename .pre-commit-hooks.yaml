# Both use the `calor` on the PATH. See docs/editors.md.
- id: calor-validate
  name: calor validate
  description: Checks the changed Heat templates and Cloudify blueprints.
  language: system
  entry: calor validate --only-templates
  files: \.(ya?ml|json|template|hot)$
  # calor uses every core itself, and reads a shared file once.
  require_serial: true

- id: calor-validate-all
  name: calor validate (all templates)
  description: Checks every template, so that a change to a nested one cannot break its parent unseen.
  language: system
  entry: calor validate --only-templates .
  pass_filenames: false
  always_run: true
