name: Calor::KeyFile
description: A file on this machine that only its owner can read
properties:
  path: {type: string, required: true, description: Where it is; a leading ~ is the home folder}
  content: {type: string, required: true, update_allowed: true, description: What it holds}
