name: AWS::S3::Bucket
description: An object container, in S3's terms
properties:
  AccessControl:
    description: Who may read and write it
    type: string
    constraints:
      - allowed_values: [Private, PublicRead, PublicReadWrite, AuthenticatedRead, BucketOwnerRead, BucketOwnerFullControl]
  WebsiteConfiguration:
    description: The pages that Swift's static web serves
    type: map
    schema:
      IndexDocument:
        description: The page for a folder
        type: string
      ErrorDocument:
        description: How the names of error pages end
        type: string
  Tags:
    description: Keys and values to keep with it
    type: list
    items:
      type: map
      schema:
        Key:
          description: The key
          type: string
          required: true
        Value:
          description: The value
          type: string
          required: true
attributes:
  DomainName:
    description: Swift's host
    type: string
  WebsiteURL:
    description: The container's URL
    type: string
