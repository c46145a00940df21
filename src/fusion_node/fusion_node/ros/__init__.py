"""The generator, fusion and simulator nodes. Only this subpackage imports rclpy."""
