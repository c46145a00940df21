"""The commands that need a live graph. Only this subpackage imports rclpy."""
