package main

import (
	"fmt"
	"strings"
)

const crdHeader = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: thing%[1]ds.group%[2]d.bench.kdeploy.test
spec:
  group: group%[2]d.bench.kdeploy.test
  names: {kind: Thing%[1]d, plural: thing%[1]ds}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        description: A generated kind.
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - {rule: has(self.block0), message: block0 is required}
            properties:
`

// generateCRD imitates the corpus's Crossplane provider: 55 kB on average, with a few much larger; about 300
// bytes to a schema node; objects 13 levels deep; five kinds to a group; one CEL rule each.
func generateCRD(index int) string {
	kilobytes := [...]int{29, 9, 47, 18, 111, 23, 35, 14, 68, 260, 21, 40, 16, 85, 27, 56, 20, 170, 25, 32}
	depths := [...]int{1, 2, 1, 3, 2, 4, 1, 6, 2, 12}
	size := 1000 * kilobytes[index%len(kilobytes)]

	var out strings.Builder
	fmt.Fprintf(&out, crdHeader, index, index/5)
	for block := 0; out.Len() < size; block++ {
		indent := strings.Repeat(" ", 14)
		for level := 0; level < depths[block%len(depths)] && out.Len() < size; level++ {
			fmt.Fprintf(&out, "%sblock%d:\n%[1]s  type: object\n%[1]s  description: %[3]s\n%[1]s  properties:\n", indent, block, description(out.Len()))
			indent += "    "
			for i, kind := range []string{"string", "boolean", "number"} {
				fmt.Fprintf(&out, "%sfield%d:\n%[1]s  type: %[3]s\n%[1]s  description: %[4]s\n", indent, i, kind, description(out.Len()))
			}
		}
	}
	return out.String()
}

func description(number int) string {
	return fmt.Sprintf("Setting %d tells the provider how to configure this part of the resource. It is optional, the service "+
		"chooses a value when it is left out, and a change takes effect at the next reconciliation.", number)
}
