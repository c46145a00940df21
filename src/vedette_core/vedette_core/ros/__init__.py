"""What every live node shares. Only this subpackage imports rclpy."""
