name: OS::Heat::RandomString
description: A secret string that is generated once and then kept
properties:
  length:
    description: How many characters it has
    type: integer
    default: 32
    constraints:
      - range: {min: 1, max: 512}
  sequence:
    description: The old way to give one of `character_classes`
    type: string
    support: hidden
    dropped: true
    constraints:
      - allowed_values: [lettersdigits, letters, lowercase, uppercase, digits, hexdigits, octdigits]
  character_classes:
    description: Named sets of characters to draw from
    type: list
    default: [{class: lettersdigits, min: 1}]
    append: {from: sequence, key: class}
    items:
      type: map
      schema:
        class:
          description: The set
          type: string
          default: lettersdigits
          constraints:
            - allowed_values: [lettersdigits, letters, lowercase, uppercase, digits, hexdigits, octdigits]
        min:
          description: The fewest characters to draw from this set
          type: integer
          default: 1
          constraints:
            - range: {min: 1, max: 512}
  character_sequences:
    description: Your own sets of characters to draw from as well
    type: list
    items:
      type: map
      schema:
        sequence:
          description: The characters
          type: string
          required: true
        min:
          description: The fewest characters to draw from this set
          type: integer
          default: 1
          constraints:
            - range: {min: 1, max: 512}
  salt:
    description: Any text; change it to get a new string
    type: string
attributes:
  value:
    description: The string
    type: string
