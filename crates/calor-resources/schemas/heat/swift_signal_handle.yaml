name: OS::Heat::SwiftSignalHandle
description: A temporary Swift URL that guests report to
attributes:
  token: {type: string, volatile: true}
  endpoint: {type: string, volatile: true}
  curl_cli: {type: string, volatile: true}
