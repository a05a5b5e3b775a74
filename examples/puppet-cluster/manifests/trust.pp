# Step 3: every node lets the others in. sshd reads this file as well as authorized_keys.
file { '/root/.ssh/authorized_keys2':
  mode    => '0600',
  content => lookup('public_keys').values.join,
}
