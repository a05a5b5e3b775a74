name: Calor::LoadBalancerBackend
description: Puts a scaling group's instance behind one of the group's load balancers
support: hidden
properties:
  LoadBalancer:
    description: What `Ref` gives for the load balancer
    type: string
    required: true
  Instance:
    description: The instance's id
    type: string
    required: true
