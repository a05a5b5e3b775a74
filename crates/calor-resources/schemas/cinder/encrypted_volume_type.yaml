name: OS::Cinder::EncryptedVolumeType
description: Turns on encryption for a volume type
properties:
  provider: {type: string, required: true, update_allowed: true}
  control_location:
    type: string
    default: front-end
    update_allowed: true
    constraints:
      - allowed_values: [front-end, back-end]
  cipher:
    type: string
    update_allowed: true
    constraints:
      - allowed_values: [aes-xts-plain64, aes-cbc-essiv]
  key_size: {type: integer, update_allowed: true}
  volume_type:
    type: string
    resolve: cinder.vtype
    required: true
    constraints:
      - custom_constraint: cinder.vtype
