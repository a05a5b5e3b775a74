name: AWS::IAM::AccessKey
description: An EC2 credential of a stack's user
properties:
  Serial: {type: integer, refused: true}
  UserName: {type: string, required: true}
  Status:
    type: string
    refused: true
    constraints:
      - allowed_values: [Active, Inactive]
attributes:
  UserName: {type: string, volatile: true}
  SecretAccessKey: {type: string, volatile: true}
