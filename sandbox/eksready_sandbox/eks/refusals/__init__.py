"""What EKS refuses, a file for each subject. A request passes unless EKS is documented or reported to refuse it."""
