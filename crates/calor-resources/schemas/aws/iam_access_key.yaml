name: AWS::IAM::AccessKey
description: An EC2 credential of a stack's user
properties:
  Serial: {type: integer, refused: true}
  UserName:
    description: A reference to the user
    type: string
    required: true
  Status:
    type: string
    refused: true
    constraints:
      - allowed_values: [Active, Inactive]
attributes:
  UserName:
    description: A reference to the user
    type: string
    volatile: true
  SecretAccessKey:
    description: A random secret, which grants nothing
    type: string
    volatile: true
