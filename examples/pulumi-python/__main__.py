import pulumi

settings = pulumi.Config()

platform = pulumi.CustomResource("kdeploy:index:Deployment", "platform", {
    "config": ["cluster.yaml"],
    "kubeconfig": settings.require_secret("kubeconfig"),  # or the output of the cluster that this program makes
    "vars": {"domain": "example.org", "replicas": 2},
    "secrets": {"DB_PASSWORD": settings.require_secret("dbPassword")},
    "outputs": None,  # filled in by kdeploy
})

pulumi.export("address", platform.outputs["address"])
