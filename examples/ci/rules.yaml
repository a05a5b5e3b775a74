rules:
  small-servers:
    type: OS::Nova::Server
    require: $.properties.flavor in ['m1.tiny', 'm1.small']
    message: ask the platform team for a larger flavor
