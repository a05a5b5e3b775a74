name: AWS::EC2::InternetGateway
description: A VPC's way out to the external network
properties:
  Tags:
    description: Keys and values to keep with it
    type: list
    items:
      type: map
      refused: true
      schema:
        Key:
          description: The key
          type: string
          required: true
        Value:
          description: The value
          type: string
          required: true
