name: OS::Heat::RandomString
description: A secret string that is generated once and then kept
properties:
  length:
    type: integer
    default: 32
    constraints:
      - range: {min: 1, max: 512}
  sequence:
    type: string
    support: hidden
    dropped: true
    constraints:
      - allowed_values: [lettersdigits, letters, lowercase, uppercase, digits, hexdigits, octdigits]
  character_classes:
    type: list
    default: [{class: lettersdigits, min: 1}]
    append: {from: sequence, key: class}
    items:
      type: map
      schema:
        class:
          type: string
          default: lettersdigits
          constraints:
            - allowed_values: [lettersdigits, letters, lowercase, uppercase, digits, hexdigits, octdigits]
        min:
          type: integer
          default: 1
          constraints:
            - range: {min: 1, max: 512}
  character_sequences:
    type: list
    items:
      type: map
      schema:
        sequence: {type: string, required: true}
        min:
          type: integer
          default: 1
          constraints:
            - range: {min: 1, max: 512}
  salt: {type: string}
attributes:
  value: {type: string}
